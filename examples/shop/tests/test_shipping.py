from shop.shipping import fee


def test_heavy():
    assert fee(20) == 40


def test_light():
    assert fee(1) == 5
