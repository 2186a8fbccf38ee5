(function_definition declarator: (_) @name) @function
(preproc_def name: (_) @name) @macro
(preproc_function_def name: (_) @name) @macro
(struct_specifier name: (_) @name body: (_)) @struct
(union_specifier name: (_) @name body: (_)) @union
(enum_specifier name: (_) @name body: (_)) @enum
(enumerator name: (_) @name) @constant
(type_definition declarator: (_) @name) @type

(declaration (storage_class_specifier "extern") declarator: (_) @name) @declaration
(declaration
  declarator: [
    (function_declarator declarator: (identifier))
    (pointer_declarator declarator: (function_declarator declarator: (identifier)))
    (pointer_declarator declarator: (pointer_declarator declarator: (function_declarator)))
  ] @name) @declaration
(declaration declarator: (_) @name) @variable
(field_declaration
  declarator: [
    (function_declarator declarator: (field_identifier))
    (pointer_declarator declarator: (function_declarator declarator: (field_identifier)))
  ] @name) @declaration
(field_declaration declarator: (_) @name) @field
