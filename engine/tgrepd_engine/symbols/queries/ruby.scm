(class name: (_) @name) @class
(module name: (_) @name) @module
(method name: (_) @name) @function
(singleton_method name: (_) @name) @method
(alias name: (_) @name) @method
(assignment left: (constant) @name) @constant
((call method: (identifier) @callee arguments: (argument_list (simple_symbol) @name)) @field
  (#any-of? @callee "attr_reader" "attr_writer" "attr_accessor"))
((call method: (identifier) @callee arguments: (argument_list . (string) @name) block: (_)) @test
  (#any-of? @callee "describe" "context" "it" "test"))
