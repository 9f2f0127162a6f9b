unit_tests += ['machine/test_machine']

executable('show_topology', 'show_topology.c', dependencies: counting)
