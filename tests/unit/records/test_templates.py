from collections import Counter
from pathlib import Path

import moodline_records


def test_template_names_are_unique_across_domains():
    counts = Counter(path.name for path in Path(moodline_records.__file__).parent.glob("*/templates/*"))
    assert counts["base.html"] == 1
    assert [name for name, count in counts.items() if count > 1] == []
