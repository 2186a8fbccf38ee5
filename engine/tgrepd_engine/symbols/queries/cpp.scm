(class_specifier name: (_) @name body: (_)) @class
(namespace_definition name: (_) @name) @namespace
(alias_declaration name: (_) @name) @type
(concept_definition name: (_) @name) @type
(declaration declarator: [(function_declarator) (reference_declarator (function_declarator))] @name) @declaration
(field_declaration declarator: (reference_declarator (function_declarator)) @name) @declaration
