"""What a source file defines, and where. Files are parsed when asked about, and nothing is kept.

languages   the table: suffixes, grammar, queries
shapes      which lines look like definitions, without reading their files
excerpt     the few lines that decide which symbols enclose a place
parse       tree-sitter and the queries; loaded on first use
source      one file's text, and the questions that can be put to it
"""
