"""Integer networks and their online adaptation, for the models of every layout. The relay never imports these."""
