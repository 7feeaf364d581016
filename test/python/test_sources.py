"""From a line of generated C++ to the user's line of Python."""

from marks import place

from ptxguard._places import Place
from ptxguard._sources import Generated, Source
from ptxguard.frontends.cxx import cupy_axes


def generate(template, *strings):
    return Generated(template.format(*strings), strings)


def test_each_line_of_an_operation_has_its_own():
    operation = """
        a = x[i]; // first

        y = a // last
    """
    source = generate("for (;;) {{\n  set(i); {};\n}}", operation)
    assert [source.place_of(line) for line in (3, 5)] == [place("first"), place("last")]
    assert source.text_of(3) == "a = x[i]; // first"
    assert source.place_of(1) == source.place_of(2) == source.origin


def test_a_string_in_pieces_is_found_and_a_longer_one_is_not_mistaken_for_it():
    _ = "y = z[j]; y += 1; y *= 2"
    operation = (
        "y = z[j]; "  # pieces
        "y += 1"
    )
    assert generate("{};", operation).place_of(1) == place("pieces")


def test_a_formatted_string_is_found_by_the_lines_that_it_keeps():
    operation = f"""
        y = {len("ab")};
        y += w[k]; // kept
    """
    source = generate("{}", operation)
    assert source.place_of(3) == place("kept")
    assert source.place_of(2) == source.origin


def test_a_macro_leads_to_the_expression_in_it():
    source = generate(
        "#define MAP(i) ({})\n#define FOLD(a, b) ({})\n#define STEP(n) FOLD(s[0], s[n])\n"
        "sum = FOLD(sum, MAP(i));\nSTEP(1);\nsum = {};",
        "v[i]",  # map
        "a * b + a + b",  # fold
        "0",
    )
    assert [source.place_of(line) for line in (4, 5)] == [place("map"), place("fold")]
    assert source.place_of(6) == source.origin


def test_an_expression_is_found_though_cupy_has_renamed_its_argument():
    _ = "sizes[label] * label"  # renamed
    source = generate("{};", "sizes[@] * @".replace("@", "in0"))
    assert source.place_of(1) == place("renamed")
    assert "label" in source.text_of(1)


def test_a_statement_has_the_place_that_it_was_given():
    given = Place(*place("given"))  # given
    source = Generated("{\n  x[i] = 1;\n}", [], {2: given})
    assert (source.place_of(2), source.place_of(3)) == (given, source.origin)
    assert source.text_of(2).endswith("# given")


def test_of_two_equal_strings_the_nearer_is_taken():
    _ = "twin[0] = 1;"
    source = Source("twin[0] = 1;")  # twin
    assert source.place_of(1) == place("twin")


def test_only_raw_arguments_of_several_dimensions_get_their_axes_marked():
    def kernel(*parameters):
        head = ", ".join([*parameters, "CIndexer<1, 1> _ind"])
        return f'#include <cupy/carray.cuh>\nextern "C" __global__ void k({head}) {{\n}}'

    plain = "CArray<float, 2, 1, 1> _raw_y", "const CArray<float, 1, 1, 1> flat"
    assert cupy_axes.mark(kernel(*plain)) == kernel(*plain)
    marked = cupy_axes.mark(kernel("const CArray<thrust::complex<float>, 2, 0, 1> x", *plain))
    wrapped = "const __ptxguard::Raw<CArray<thrust::complex<float>, 2, 0, 1>> x"
    assert marked.endswith(kernel(wrapped, *plain).partition("\n")[2])
    assert marked.startswith("#include <cupy/carray.cuh>\n")
