; What JavaScript and TypeScript share.
(class_declaration name: (_) @name) @class
(function_declaration name: (_) @name) @function
(generator_function_declaration name: (_) @name) @function
(method_definition name: (_) @name) @method
(variable_declarator name: (identifier) @name value: (class)) @class
(variable_declarator
  name: (identifier) @name
  value: [(arrow_function) (function_expression) (generator_function)]) @function
(assignment_expression
  left: [(identifier) @name (member_expression property: (_) @name)]
  right: [(arrow_function) (function_expression) (generator_function)]) @function
(pair key: (property_identifier) @name value: [(arrow_function) (function_expression)]) @method
(function_expression name: (_) @name) @function
(class name: (_) @name) @class

((variable_declarator
  name: (identifier) @name
  value: [
    (call_expression function: (identifier) @callee)
    (member_expression object: (call_expression function: (identifier) @callee))
  ]) @import
  (#eq? @callee "require"))
(program (lexical_declaration "const" (variable_declarator name: (identifier) @name) @constant))
(export_statement (lexical_declaration "const" (variable_declarator name: (identifier) @name) @constant))
(program (_ (variable_declarator name: (identifier) @name) @variable))
(export_statement (_ (variable_declarator name: (identifier) @name) @variable))
; CommonJS. `exports.a = a` only passes on what is defined elsewhere.
((assignment_expression
  left: (member_expression object: (_) @exports property: (_) @name)
  right: [(call_expression) (new_expression) (object) (array) (string) (number) (regex)]) @constant
  (#any-of? @exports "exports" "module.exports"))

((call_expression
  function: (identifier) @callee
  arguments: (arguments . (string) @name [(arrow_function) (function_expression)])) @test
  (#any-of? @callee "describe" "it" "test"))
