"""Change each solution in one place. If that changes any answer, the check must notice."""

import ast
from copy import deepcopy

import pytest
from exercise_inputs import random_arguments

from sv_utils.course import checking
from sv_utils.course.checking import Case, all_exercises

pytestmark = pytest.mark.filterwarnings("ignore::SyntaxWarning", "ignore::RuntimeWarning")

INPUTS = [random_arguments(seed) for seed in range(150)]
OPERATORS = [
    [ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq],
    [ast.In, ast.NotIn],
    [ast.Is, ast.IsNot],
    [ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv],
    [ast.BitAnd, ast.BitOr, ast.BitXor],
    [ast.And, ast.Or],
    [ast.Break, ast.Continue],
]
OTHER_NAMES = {"min": ["max"], "max": ["min"], "sum": ["max", "min"], "set": ["list"]}


def changed(node, **fields):
    return type(node)(**dict(ast.iter_fields(node)) | fields)


def replacements(node, variables):
    for kinds in OPERATORS:
        if type(node) in kinds:
            yield from (kind() for kind in kinds if kind is not type(node))
    match node:
        case ast.Constant(value=bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(value=int(value) | float(value)):
            yield from map(ast.Constant, [value - 1, value + 1])
        case ast.Constant(value=str(value) | bytes(value)):
            yield from map(ast.Constant, [value[:0], value[:1], value * 2])
        case ast.Name(id=name, ctx=ast.Load()):
            others = variables if name in variables else OTHER_NAMES.get(name, [])
            yield from (ast.Name(other) for other in others if other != name)
        case ast.BinOp(left=left, right=right):
            yield from [left, right, changed(node, left=right, right=left)]
        case ast.BoolOp(values=values):
            yield from values
        case ast.UnaryOp(operand=operand):
            yield operand
        case ast.Call(func=function, args=arguments):
            yield from [*arguments, changed(node, args=arguments[::-1]), changed(node, keywords=[])]
            if isinstance(function, ast.Attribute):
                yield function.value
        case ast.Tuple(elts=items):
            yield changed(node, elts=items[::-1])
        case ast.Slice():
            yield from (changed(node, **{end: None}) for end in node._fields)
        case ast.comprehension():
            yield changed(node, ifs=[])
        case ast.If() | ast.IfExp() | ast.While():
            yield from (changed(node, test=ast.Constant(value)) for value in (True, False))
        case ast.AugAssign(target=target, value=value):
            yield ast.Assign([target], value, lineno=0)
    if isinstance(node, ast.stmt):
        yield ast.Pass()


def mutants(node, variables):
    """Copies of the tree, each with one node below this one replaced."""
    for field, value in ast.iter_fields(node):
        is_list = isinstance(value, list)
        for at, child in enumerate(value if is_list else [value]):
            if isinstance(child, ast.AST):
                for new in [*replacements(child, variables), *mutants(child, variables)]:
                    new = [*value[:at], new, *value[at + 1 :]] if is_list else new
                    yield changed(node, **{field: new})


@pytest.mark.parametrize("name", all_exercises())
def test_a_mutant_that_passes_is_right(name, monkeypatch):
    monkeypatch.setattr(checking, "_MOST_STEPS", 5_000)
    exercise = all_exercises()[name]
    solution, tree = exercise.solution, ast.parse(exercise.source()).body[0]
    del tree.body[0]  # the docstring
    ours = exercise.cases
    drawn = [Case(given[name], solution(*deepcopy(given[name])), "") for given in INPUTS]

    def first_failure(function, cases):
        """Stops there, before a large case lets a mutant such as length * lengths fill memory."""
        for case in cases:
            monkeypatch.setattr(exercise, "cases", [case])
            if failures := checking._run_cases(function, name).failures:
                return failures[0]

    assert not first_failure(solution, drawn)
    caught = 0
    changes = mutants(tree, solution.__code__.co_varnames + solution.__code__.co_cellvars)
    for source in sorted({ast.unparse(ast.fix_missing_locations(change)) for change in changes}):
        namespace = dict(solution.__globals__)
        exec(source, namespace)
        if first_failure(namespace[name], ours):
            caught += 1
        else:
            assert not first_failure(namespace[name], drawn), f"A case is missing for\n{source}"
    assert caught
