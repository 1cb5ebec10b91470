import math

import pytest

from wattsplit.inputs.errors import InputError
from wattsplit.inputs.units import conversion


@pytest.mark.parametrize(
    ("value", "source", "target", "expected"),
    [
        (90, "min", "h", 1.5),
        (250, "ms", "s", 0.25),
        (1, "mi", "ft", 5280),
        *((36, unit, "m/s", 10) for unit in ("km/h", "KM/H", "kph", "km_h", "[km/hr]", "km h-1", "km·h⁻¹")),
        (60, "miles per hour", "mps", 26.8224),
        (2, "Meters/second", "km/h", 7.2),
        *((1, "g", unit, 9.80665) for unit in ("m/s^2", "m/s²", "m/s/s", "m/sÂ²", "m s-2")),
        (3.6, "km/h/s", "m/s2", 1),
        (2, "KW", "W", 2000),
        (1, "MW", "mW", 1e9),
        (1, "kWh", "MJ", 3.6),
        (500, "g", "kg", 0.5),
        (1, "gps", "kg/h", 3.6),
        (1, "mL/s", "L/h", 3.6),
        *((1, "lb-ft", unit, 1.3558179) for unit in ("Nm", "N·m", "N m", "nm", "N*m")),
        *((60, unit, "rad/s", 2 * math.pi) for unit in ("rpm", "RPM", "1/min", "min^-1")),
        (1500, "mV", "V", 1.5),
        (2, "Amps", "mA", 2000),
        (40, "mΩ", "ohm", 0.04),
        (2, "Ah", "C", 7200),
        *((100, unit, "K", 373.15) for unit in ("°C", "degC", "deg C", "C", "Â°C", "℃")),
        (-40, "°F", "°C", -40),
        (212, "F", "degC", 100),
        *((5, "%", unit, 0.05) for unit in ("", "-", "1", "fraction", "m/m")),
        (20, "‰", "percent", 2),
    ],
)
def test_converts(value, source, target, expected):
    factor, offset = conversion(source, target)
    assert value * factor + offset == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        ("furlong/s", "m/s", "'furlong/s' is not a known unit. Use one of m/s, km/h, mph"),
        ("m", "cubit", "'cubit' is not a known unit"),
        ("mw", "W", "not a known unit"),  # milli or mega
        ("kWh", "kW", "'kWh' is an energy, but 'kW' is a power"),
        ("", "W", "is a ratio"),
        ("deg", "%", "is an angle"),
    ],
)
def test_refuses(source, target, message):
    with pytest.raises(InputError, match=message):
        conversion(source, target)
