"""The pyramid of a document, with secret stripes finished early so that their glyphs serve the rest of the page."""
