"""What follows every eco-driving strategy: the shield for the acceleration, then the car's limiter for the engine."""

from wattsplit.controller import block, record
from wattsplit.controller.car import limiter as p2
from wattsplit.controller.eco.records import Inputs, Outputs, Request, Vehicle, read_scene
from wattsplit.controller.eco.shield import Shield, shield
from wattsplit.controller.eco.surroundings import Scene
from wattsplit.controller.supervision import Mode


@record
class Limiter:
    """A strategy can write none of it."""

    scene: Scene
    shield: Shield
    car: p2.Limiter
    started: bool


@block
def limit(
    vehicle: Vehicle, state: Limiter, inputs: Inputs, request: Request, mode: Mode, outputs: Outputs, dt_s: float
) -> None:
    """In the safe state the car comes to a stop within the room that it last knew of, and waits for data."""
    read_scene(inputs, state.scene)
    fresh = mode == Mode.NORMAL
    if not state.started:
        # After a restart the ramp begins at the measured acceleration, and no room is known.
        most_mps2 = vehicle.shield.accelerate_mps2
        state.shield.command_mps2 = max(-vehicle.shield.brake_mps2, min(inputs.road.acceleration_mps2, most_mps2))
        state.shield.speed_mps = inputs.car.speed_mps + 1.0
        state.shield.room_m = 0.0
        state.started = mode != Mode.STARTING
    outputs.command_mps2 = shield(vehicle.shield, state.shield, state.scene, request.acceleration_mps2, fresh, dt_s)
    outputs.shield_reason = state.shield.reason
    p2.limit(vehicle.car, state.car, inputs.car, request.car, mode, outputs.car, dt_s)
