"""The pictures of task=explain. Each module measures one thing and draws it."""
