import weakref

from dshape.descriptors.image import shared
from tests.photographs import photograph, picture


def test_what_is_shared_is_made_once_and_goes_with_its_image():
    doubled = shared(lambda image, side: image.grey(side) * 2.0)
    one, other = picture(photograph(0)), picture(photograph(1))
    assert doubled(one, 8) is doubled(one, 8)
    assert (doubled(other, 8) == other.grey(8) * 2.0).all()
    assert max(doubled(one, 16).shape) == 16
    kept = weakref.ref(doubled(one, 8))
    del one
    assert kept() is None
