(function_item name: (_) @name) @function
(function_signature_item name: (_) @name) @declaration
(struct_item name: (_) @name) @struct
(union_item name: (_) @name) @union
(enum_item name: (_) @name) @enum
(enum_variant name: (_) @name) @constant
(trait_item name: (_) @name) @trait
(impl_item type: (generic_type type: (_) @name)) @impl
(impl_item type: [(type_identifier) (scoped_type_identifier) (primitive_type) (reference_type)] @name) @impl
(type_item name: (_) @name) @type
(associated_type name: (_) @name) @declaration
(mod_item name: (_) @name body: (_)) @namespace
(mod_item name: (_) @name) @declaration
(macro_definition name: (_) @name) @macro
(const_item name: (_) @name) @constant
(static_item name: (_) @name) @variable
(field_declaration name: (_) @name) @field
