"""The Contour Features Descriptor (Pedronette and Torres, 2010)."""

from dshape.descriptors.cfd.view import CFD

__all__ = ["CFD"]
