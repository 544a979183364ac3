"""Messages about devices and clusters."""

from __future__ import annotations

import enum
import re

from tfdoctor.errors.messages import NAME, Symptom


class Devices(Symptom):
    ABSENT_DEVICE = enum.auto()
    NO_KERNEL_ON_DEVICE = enum.auto()
    ONLY_GPU_KERNEL = enum.auto()
    COLOCATION_CONFLICT = enum.auto()


_CANNOT_ASSIGN = rf"Cannot assign a device (?:for operation|to node) '?(?P<names>{NAME})'?: "

# `names` is the op. The other groups are read through `details`.
MESSAGES: tuple[tuple[Symptom, str], ...] = (
    (
        Devices.ABSENT_DEVICE,
        rf"{_CANNOT_ASSIGN}(?s:.{{0,2000}}?)was explicitly assigned to (?P<device>\S+)"
        r" but available devices are \[ ?(?P<available>[^\]]*?) ?\]",
    ),
    (
        Devices.NO_KERNEL_ON_DEVICE,
        rf"{_CANNOT_ASSIGN}Could not satisfy explicit device specification '(?P<device>[^']*)'"
        r" because no supported kernel for \w+ devices is available",
    ),
    (
        Devices.ABSENT_DEVICE,
        rf"{_CANNOT_ASSIGN}Could not satisfy explicit device specification '[^']*' because"
        r"(?s:.{0,2000}?)required incompatible device '(?P<device>[^']*)'"
        r"(?:\. All available devices \[(?P<available>[^\]]*)\])?",
    ),
    (
        Devices.ABSENT_DEVICE,
        rf"{_CANNOT_ASSIGN}Could not satisfy explicit device specification '(?P<device>[^']*)'"
        r"(?: because no devices matching that specification are registered in this process;"
        r" available devices: (?P<available>[^\n[]*)|(?m:$))",
    ),
    (
        Devices.ONLY_GPU_KERNEL,
        rf"No OpKernel was registered to support Op '\w+' used by (?:\{{\{{)?node (?P<names>{NAME})"
        r".*\nRegistered devices: \[(?P<available>(?:(?!GPU)[^\]])*)\]\nRegistered kernels:"
        r"(?:\n +device='(?:XLA_)?(?P<device>GPU)(?:_JIT)?'.*)+(?!.|\n +device=)",
    ),
    (
        Devices.COLOCATION_CONFLICT,
        rf"Cannot colocate nodes (?:\{{\{{colocation_node |node |')(?P<names>{NAME})"
        r"(?s:.{0,4000}?)Cannot merge devices with incompatible \w+:"
        r" '(?P<device>[^']*)' and '(?P<other>[^']*)'",
    ),
)


def details(quote: str) -> dict[str, str]:
    """The devices that a recognized message names: `device`, and maybe `available` or `other`."""
    for _, pattern in MESSAGES:
        match = re.search(pattern, quote)
        if match:
            return {key: text for key, text in match.groupdict().items() if text}
    return {}
