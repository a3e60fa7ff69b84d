"""Every loss, once. Painting, training and your own loops share them."""

from impasto.losses.modules import ContentLoss, StyleLoss

__all__ = ["ContentLoss", "StyleLoss"]
