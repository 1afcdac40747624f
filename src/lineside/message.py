"""Text for people, kept as a template with parameters so that it can be stored and translated."""

from dataclasses import dataclass


@dataclass(frozen=True, init=False)
class Message:
    """An English `str.format` template and its parameters.

    The template is always a literal. Users' text goes in as a parameter, never into the template.

    Examples
    --------
    >>> str(Message("Only {seconds:.1f} s long.", seconds=0.31))
    'Only 0.3 s long.'
    """

    template: str
    params: dict[str, object]

    def __init__(self, template: str, /, **params: object) -> None:
        object.__setattr__(self, "template", template)
        object.__setattr__(self, "params", params)

    def __str__(self) -> str:
        return self.template.format(**self.params)
