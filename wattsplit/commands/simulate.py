"""`wattsplit simulate`."""

from contextlib import ExitStack, nullcontext

from wattsplit.commands.case_options import CaseOptions, with_case_options
from wattsplit.commands.output import Json
from wattsplit.commands.run_output import Duration, NoJit, Trace, print_run, progress_bar


@with_case_options()
def command(
    options: CaseOptions, duration: Duration = None, trace: Trace = None, no_jit: NoJit = False, as_json: Json = False
) -> None:
    """Drive a route with the compiled plant and controller."""
    options.refuse_overwriting(trace)
    case = options.case()
    from wattsplit.sim import loop
    from wattsplit.sim.ends import InterpretedEcu
    from wattsplit.sim.trace import csv_sink

    with ExitStack() as stack:
        sinks = [stack.enter_context(csv_sink(trace))] if trace else []
        # A live bar would paint over a debugger's prompt.
        progress = stack.enter_context(nullcontext() if no_jit else progress_bar(f"Driving {case.route.name}"))
        ecu = InterpretedEcu(case) if no_jit else None
        summary = loop.run(case, sinks, ecu=ecu, duration_s=duration, progress=progress)
    print_run(summary, as_json)
