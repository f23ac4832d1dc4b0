# Supervised training alone (the default)
{}
