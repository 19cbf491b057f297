"""The models that predict each sample from those already decoded. The relay never imports this package."""
