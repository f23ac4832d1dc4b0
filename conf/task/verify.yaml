# In an unpacked archive: compare the repeated scores with the expected ones
_target_: farhop.runner.tasks.export.verify
