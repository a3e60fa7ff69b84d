"""The weights that come with the package."""

from pathlib import Path

from impasto.errors import OptionError

FOLDER = Path(__file__).parent / "data"


def shipped(name: str) -> Path:
    return FOLDER / f"{name}.safetensors"


def own_or_shipped(model: str | None, name: str) -> Path:
    return Path(model) if model else shipped(name)


def resolve_init(init: str | None, name: str) -> Path | None:
    if init != "shipped":
        return Path(init) if init else None
    if not shipped(name).exists():
        raise OptionError(f"--init shipped: no {name} weights come with Impasto")
    return shipped(name)
