"""The optional parts of an install."""

from importlib.util import find_spec

from avlearn.errors import UserError

# By extra: the module that it installs, and what that is for.
EXTRAS = {
    "rar": ("rarfile", "Unpacking a .rar archive"),
    "slurm": ("snakemake_executor_plugin_slurm", "Running on Slurm"),
    "tensorboard": ("tensorboard", "Recording training curves"),
}


def require(extra: str) -> None:
    module, purpose = EXTRAS[extra]
    if not find_spec(module):
        raise UserError(f"{purpose} needs avlearn's `{extra}` extra. Install it with: pip install 'avlearn[{extra}]'")


def slurm_executor() -> str:
    """For the profile, which Snakemake reads before the Snakefile."""
    try:
        require("slurm")
    except UserError as error:
        raise SystemExit(f"avlearn: {error}") from None
    return "slurm"
