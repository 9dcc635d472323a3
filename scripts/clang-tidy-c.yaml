# What differs from .clang-tidy for C files.
InheritParentConfig: true
HeaderFilterRegex: '\.h$'
CheckOptions:
  bugprone-reserved-identifier.AllowedIdentifiers: _GNU_SOURCE;_POSIX_C_SOURCE;_DEFAULT_SOURCE
  readability-identifier-naming.ClassCase: lower_case
  readability-identifier-naming.UnionCase: lower_case
  readability-identifier-naming.EnumCase: lower_case
  readability-identifier-naming.EnumConstantCase: UPPER_CASE
  readability-identifier-naming.FunctionCase: lower_case
  readability-identifier-naming.MemberCase: lower_case
  readability-identifier-naming.ParameterCase: lower_case
  readability-identifier-naming.VariableCase: lower_case
  readability-identifier-naming.MacroDefinitionIgnoredRegexp: _[A-Z_]+_SOURCE
