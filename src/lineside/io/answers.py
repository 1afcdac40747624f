"""How people write yes and no in a table's cell, in lower case."""

YES = ("1", "1.0", "1,0", "true", "yes", "y", "是")
NO = ("0", "0.0", "0,0", "false", "no", "n", "否")
