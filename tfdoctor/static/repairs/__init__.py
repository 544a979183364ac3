"""Decides repairs. A module here is imported only when there is a finding to repair.

In a session: `unready`, `initializers`, `ordering`, `starting` and `stopping`, which place code
with `scene`, `steps` and `moves`. For files: `archives` and `gfile_modes`. For TensorFlow 2:
`porting`, `renames` and `graph_mode`. `usage` answers what all of them ask of the syntax.
"""
