# Any torch module, named by model._target_. Add its settings as +model.<name>=<value>
_target_: ???
