(class_declaration "interface" name: (_) @name) @interface
(class_declaration name: (_) @name (enum_class_body)) @enum
(class_declaration name: (_) @name) @class
(object_declaration name: (_) @name) @object
(type_alias type: (_) @name) @type
(function_declaration name: (_) @name (function_body)) @function
(function_declaration name: (_) @name) @declaration
(secondary_constructor "constructor" @name) @constructor
(enum_entry (identifier) @name) @constant
(class_parameter ["val" "var"] (identifier) @name) @field
(property_declaration (variable_declaration . (identifier) @name)) @variable
