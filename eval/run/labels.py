"""How a run names itself, so that no partial, GT-mask, oracle or RGB-D result passes for a plain one."""

from pathlib import Path

from zs6d_bop.networks.runtime import describe_runtime

from ..scoring.names import result_name, sensor_tag
from .experiment import Experiment
from .folder import RUNS


def caveats(experiment: Experiment) -> dict[str, str]:
    """For each: its tag in the CSV's name, and its note in tables."""
    found = {}
    whole, own = experiment.dataset.targets(task=experiment.settings.task), experiment.targets
    if own != whole:
        found["partial"] = f"partial: {len(own)} of {len(whole)} images"
        if any(counts != whole.get(image) for image, counts in own.items()):
            found["partial"] += ", with targets of its own"
    if experiment.true_masks:
        found["gtmasks"] = "GT masks"
    if experiment.oracle:
        found[f"oracle-{experiment.oracle.step}"] = f"oracle: {experiment.oracle.step}"
    if experiment.with_depth:
        found["rgbd"] = "RGB-D"
    if experiment.settings.task == "detection":
        found["detection"] = "6D detection"
    if experiment.settings.multiview:
        found["multiview"] = f"up to {max(len(group.views) for group in experiment.groups)} views at once"
        if sensors := experiment.dataset.spec.sensors:
            found["multiview"] += f", of {', '.join(sensors)}"
    if not experiment.dataset.has_usual_sensor:
        found[sensor_tag(experiment.dataset.sensor)] = f"sensor {experiment.dataset.sensor}"
    return found


def labels(experiment: Experiment) -> dict[str, str]:
    named = experiment.config.labels()
    if experiment.method.detector is None and experiment.recorded is None:
        named["detector"] = "none"
    if experiment.plugin and experiment.method.detector is None:
        named["renderer"] = named["backbone"] = "none"
    if not experiment.plugin:
        named["views"] = str(experiment.method.views)
    named["device"] = runtime(experiment)
    return named


def runtime(experiment: Experiment) -> str:
    """The device and precision that the run's networks use in this process."""
    method = experiment.method
    if not experiment.plugin:
        return describe_runtime(method)
    detection = (method.backbone, method.detector) if method.detector else ()
    return describe_runtime(*detection, experiment.plugin.estimator) or "the plug-in's own choice"


def csv_name(experiment: Experiment, suffix: str = "") -> str:
    return result_name(_method_name(experiment) + suffix, experiment.dataset, "-".join(caveats(experiment)))


def run_folder(experiment: Experiment, kind: str = "") -> Path:
    """Unless the user names one, a folder whose name ends in the run's key, so two runs never meet."""
    stem = Path(csv_name(experiment)).stem
    return experiment.settings.out or RUNS / f"{kind}{stem}_{experiment.key[:8]}"


def _method_name(experiment: Experiment) -> str:
    if experiment.plugin:
        return type(experiment.plugin.estimator.part).__name__.lower()
    return f"zs6d-{experiment.config.choices['method']}"
