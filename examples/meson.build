foreach name : ['meter', 'regions', 'session', 'topdown']
  executable(name, name + '.c', dependencies: [public_library, threads])
endforeach
