"""A workflow whose figure is one flat colour, and a way to see which colour a page shows."""

import io

from PIL import Image

RED, BLUE, GREEN = (255, 0, 0), (0, 0, 255), (0, 128, 0)
FLAG = """
import matplotlib.pyplot as plt

colour = "red"
size = 2
area = size * size
plt.figure(figsize=(size, 1), dpi=40, facecolor=colour).text(0, 0, "flag")
"""


def centre(content):
    image = Image.open(io.BytesIO(content)).convert("RGB")
    return image.getpixel((image.width // 2, image.height // 4))


def colour_of(picture):
    """As it is on the screen."""
    picture.scroll_into_view_if_needed()
    picture.evaluate("image => image.decode()")
    return centre(picture.screenshot())


def figure_colour(page):
    return colour_of(page.locator(".outputs img"))


def press(page, name):
    """Press a button that leads to another page, and wait for that."""
    page.wait_for_load_state()  # Else this page's own event could pass for the next one's.
    with page.expect_event("load"):
        page.get_by_role("button", name=name, exact=True).click()
