# The one split that the dataset was published with
kind: public
