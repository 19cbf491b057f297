"""The least that makes a layout: grey pictures, sent from their top bits down in passes of unequal depths."""
