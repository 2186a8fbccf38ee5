(decorated_definition (class_definition name: (_) @name)) @class
(decorated_definition (function_definition name: (_) @name)) @function
(class_definition name: (_) @name) @class
(function_definition name: (_) @name) @function
(type_alias_statement left: (_) @name) @type
(assignment left: [(identifier) @name (pattern_list (identifier) @name)]) @variable
