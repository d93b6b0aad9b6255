"""Where tables lie and how their cells are spelt: files and databases, whatever they hold."""
