def fee(kilos: int) -> int:
    if kilos > 10:
        return kilos * 2
    return 5
