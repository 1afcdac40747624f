"""From what the user asked for with ``--method`` and ``--set`` to method objects."""

from collections.abc import Collection, Mapping
from copy import copy
from pkgutil import resolve_name
from typing import Any, TypeVar

from lineside.asset import Asset, Learner
from lineside.errors import UsageError
from lineside.options import Options

Kind = TypeVar("Kind", bound=Learner)


def choose_methods(
    asset: Asset, wanted: object, settings: Mapping[str, Any] | None, options: Options
) -> dict[str, Learner]:
    """New, unfitted methods under the names that results give them.

    Parameters
    ----------
    wanted
        A name, ``"all"`` or a scikit-learn classifier, or a list of these.
    settings
        Each goes to every method that has a setting of its name; at least one must.
    options
        Those of the verb that will use the methods.
    """
    settings = {key.replace("-", "_"): value for key, value in (settings or {}).items()}
    methods: dict[str, Learner] = {}
    for item in wanted if isinstance(wanted, list | tuple) else [wanted]:
        if isinstance(item, str):
            for name in asset.methods if item == "all" else [item]:
                methods[name] = _configured(asset.method(name), settings)
        else:
            name = type(item).__name__
            name += f"-{len(methods) + 1}" if name in methods else ""
            methods[name] = _around(item, name, asset, settings)
    _refuse_unknown(settings, methods.values())
    for method in methods.values():
        method.configure(options)
    return methods


def _configured(kind: type[Learner], settings: Mapping[str, Any]) -> Learner:
    own = {key: value for key, value in settings.items() if key in kind.Settings.model_fields}
    try:
        return kind(kind.Settings.resolve(own))
    except UsageError as error:
        raise UsageError(f"--set {str(error).removeprefix('--')}") from None


def _refuse_unknown(settings: Mapping[str, Any], methods: Collection[Learner]) -> None:
    known = dict.fromkeys(key for method in methods for key, _ in method.settings)
    for key in settings:
        if key not in known:
            raise UsageError(
                f"--set {key}: no method of this run has such a setting. "
                f"Their settings are: {', '.join(known) or 'none'}."
            )


def _around(estimator: Any, name: str, asset: Asset, settings: Mapping[str, Any]) -> Learner:
    """The asset's feature method, with the user's estimator in place of its own."""
    from lineside.workflow.classifier import OwnEstimator

    needs = ("fit", "predict", "get_params")
    if isinstance(estimator, type) or not all(hasattr(estimator, need) for need in needs):
        raise UsageError(
            f"A method is a name or a scikit-learn classifier such as SVC(), not {estimator!r}."
        )
    if asset.features is None:
        raise UsageError(f"The {asset.name} asset has no features to give to an estimator.")
    return OwnEstimator(estimator, name, _configured(resolve_name(asset.features), settings))


def seeded(method: Kind, seed: int) -> Kind:
    """A copy of an unfitted method, to be fitted with `seed`."""
    fresh = copy(method)
    fresh.seed = seed
    return fresh
