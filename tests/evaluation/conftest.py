import shutil

import pytest
from PIL import Image

from edgeface.vision.netsets import SHIPPED


@pytest.fixture(scope="session")
def folders(tmp_path_factory):
    """A gallery of two of the demo's composites, and probes of all three, with one photo that shows nobody."""
    root = tmp_path_factory.mktemp("folders")
    for number, person in enumerate(sorted((SHIPPED / "demo" / "photos").iterdir())):
        if number < 2:
            shutil.copytree(person, root / "gallery" / person.name)
        (root / "probes" / person.name).mkdir(parents=True)
        with Image.open(next(person.iterdir())) as image:
            image.rotate(6, Image.Resampling.BICUBIC).save(root / "probes" / person.name / "turned.jpg")
        if number == 0:
            Image.new("RGB", (200, 200), "grey").save(root / "probes" / person.name / "wall.jpg")
    return root / "gallery", root / "probes"
