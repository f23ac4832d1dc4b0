# The dataset as it is (the default)
{}
