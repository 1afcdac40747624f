"""How people write yes, no and "no fault" in a table's cell or a folder's name."""

import re

# In lower case.
YES = ("1", "1.0", "1,0", "true", "yes", "y", "是")
NO = ("0", "0.0", "0,0", "false", "no", "n", "否")

_HEALTHY = re.compile(
    r"(?:\d+ )?(?:healthy?|normal|ok|okay|good|intact|undamaged|fault ?(?:free|less)"
    r"|non? ?(?:faults?|faulty|defects?|defective)|gesund|正常|健康|良好|合格|完好|无故障)"
    r"(?: ?(?:state|condition|状态))?"
)


def means_healthy(label: str) -> bool:
    """Whether `label` is a usual word for no fault, such as ``OK`` or ``0-normal``."""
    return bool(_HEALTHY.fullmatch(re.sub(r"[\s_.-]+", " ", label.casefold()).strip()))
