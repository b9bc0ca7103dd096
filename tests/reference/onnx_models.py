"""Writes small ONNX models to tests/fuzz/corpus/onnx, and to onnx_models.safetensors their inputs and what ONNX Runtime
makes of them. Those whose names begin with "bad" must be refused. Needs onnx, onnxruntime and safetensors."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper, parser
from safetensors.numpy import save_file

HERE = Path(__file__).parent
FOLDER = HERE.parent / "fuzz" / "corpus" / "onnx"
random = np.random.default_rng(0)
tensors: dict[str, Any] = {}


def normal(*shape: int) -> Any:
    return random.standard_normal(shape).astype(np.float32)


def model(text: str, opset: int = 18, weights: dict[str, Any] | None = None) -> onnx.ModelProto:
    made = parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}, "own": 1]>\n{text}')
    made.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in (weights or {}).items())
    return made


def good(name: str, made: onnx.ModelProto, *inputs: Any) -> None:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(made.SerializeToString(), options)
    feed = {port.name: np.asarray(x) for port, x in zip(session.get_inputs(), inputs, strict=True)}
    tensors.update({f"{name}.in.{key}": x for key, x in feed.items()})
    for port, y in zip(session.get_outputs(), session.run(None, feed), strict=True):
        tensors[f"{name}.out.{port.name}"] = y
    (FOLDER / f"good_{name}").write_bytes(made.SerializeToString())


def bad(name: str, made: onnx.ModelProto) -> None:
    (FOLDER / f"bad_{name}").write_bytes(made.SerializeToString())


def layers() -> None:
    """As each of PyTorch's exporters writes them. One weight is in float_data, and one bias is a merged copy."""
    weights = {"embed.weight": normal(3, 32), "onnx::MatMul_1": normal(32, 3), "first.bias": normal(3),
               "val_2": normal(3, 3), "val_3": normal(3, 3), "head.weight": normal(3, 3), "table_4": normal(2, 3),
               "norm.weight": normal(3), "norm.bias": normal(3), "norm.running_mean": normal(3),
               "norm.running_var": normal(3) ** 2}  # fmt: skip
    made = model("""g (int64[n] ids) => (float[n, 3] y) {
        "head.bias" = Identity("first.bias")
        e = Gather("embed.weight", ids)
        p = MatMul(e, "onnx::MatMul_1")
        a = Add("first.bias", p)
        ["/blocks/blocks.0/up/MatMul"] b = MatMul(a, val_2)
        c = MatMul(b, val_3)
        d = Gemm<transB = 1>(c, "head.weight", "head.bias")
        f = BatchNormalization(d, "norm.weight", "norm.bias", "norm.running_mean", "norm.running_var")
        y = Add(f, table_4)
    }""", weights=weights)  # fmt: skip
    made.graph.node[5].metadata_props.add(key="pkg.torch.onnx.name_scopes", value="['', 'blocks.0.down', 'linear']")
    made.graph.initializer[3].ClearField("raw_data")
    made.graph.initializer[3].float_data.extend(weights["val_2"].ravel())
    good("layers", made, np.array([2, -3]))


def patterns() -> None:
    weights = {"n.weight": normal(4), "n.bias": normal(4), "r.weight": normal(4)}
    good("norms", model("""g (float[2, 3, 4] x) => (float[2, 3, 4] layer, float[2, 3, 4] rms, float[2, 3, 4] across)
        <float two = {2}, float eps = {0.01}> {
        m = ReduceMean<axes = [-1]>(x)  d = Sub(x, m)  p = Pow(d, two)  v = ReduceMean<axes = [-1]>(p)
        e = Add(v, eps)  s = Sqrt(e)  n = Div(d, s)  w = Mul(n, "n.weight")  layer = Add(w, "n.bias")
        q = Mul(x, x)  qm = ReduceMean<axes = [2]>(q)  qe = Add(eps, qm)  qs = Sqrt(qe)  qr = Reciprocal(qs)
        qn = Mul(x, qr)  rms = Mul("r.weight", qn)
        am = ReduceMean<axes = [1]>(x)  ad = Sub(x, am)  ap = Pow(ad, two)  av = ReduceMean<axes = [1]>(ap)
        ae = Add(av, eps)  as = Sqrt(ae)  an = Div(ad, as)  across = Mul(an, "n.weight")
    }""", 11, weights), normal(2, 3, 4))  # fmt: skip
    good("activations", model("""g (float[7] x) => (float[7] exact, float[7] rough, float[7] silu, float[7] other)
        <float root = {1.4142135}, float one = {1}, float half = {0.5}, float three = {3}, float a = {0.044715},
         float b = {0.7978846}, float near = {1.414}> {
        d = Div(x, root)  e = Erf(d)  g = Add(e, one)  m = Mul(x, g)  exact = Mul(m, half)
        h = Mul(x, half)  c = Pow(x, three)  ac = Mul(c, a)  s = Add(x, ac)  bs = Mul(b, s)  t = Tanh(bs)
        u = Add(one, t)  rough = Mul(h, u)
        z = Sigmoid(x)  silu = Mul(z, x)
        nd = Div(x, near)  ne = Erf(nd)  ng = Add(ne, one)  other = Mul(h, ng)
    }"""), normal(7))  # fmt: skip
    atan2 = """r = Div(y, x)  a = Atan(r)  above = Greater(y, zero)  up = Add(a, pi)  down = Sub(a, pi)
        turned = Where(above, up, down)  left = Less(x, zero)  z = Where(left, turned, a) }"""
    numbers = "<float zero = {0}, float pi = {3.14159265}, int64 real = {0}, int64 imaginary = {1}>"
    good("angle", model(f"g (float[7] y, float[7] x) => (float[7] z) {numbers} {{ {atan2}"),
         np.float32([1, -2, -1, 3, 0, 0, 0]), np.float32([-2, -1, -1, 0, 2, -1, 0]))  # fmt: skip
    parts = "s = DFT(signal)  x = Gather<axis = 2>(s, real)  y = Gather<axis = 2>(s, imaginary)"
    good("phase", model(f"g (float[1, 4, 2] signal) => (float[1, 4] z) {numbers} {{ {parts}  {atan2}"),
         np.float32([1, 2, -3, 1, 0.5, -2, -1, 4]).reshape(1, 4, 2))  # fmt: skip
    mask = np.zeros((2, 1, 3, 5), np.float32)
    mask[0, :, :, 3:] = mask[1, :, 0] = np.finfo(np.float32).min
    good("attention", model("""g (float[2, 2, 3, 4] q, float[2, 2, 4, 5] k, float[2, 2, 5, 4] v, float[2, 1, 3, 5] mask)
        => (float[2, 2, 3, 4] divided, float[2, 2, 3, 4] guarded, float[2, 2, 3, 4] flat, float[2, 2, 3, 4] negative)
        <float two = {2}, float zero = {0}, float minus = {-0.5}, float one = {1}, int64 last = {3}> {
        a = MatMul(q, k)  b = Div(a, two)  c = Add(b, mask)  d = Softmax<axis = 3>(c)  divided = MatMul(d, v)
        shape = Shape(q)  width = Gather(shape, last)  real = Cast<to = 1>(width)  inverse = Div(one, real)
        root = Sqrt(inverse)  sq = Mul(q, root)  sk = Mul(k, root)  e = MatMul(sq, sk)  f = Add(mask, e)
        p = Softmax<axis = -1>(f)  nan = IsNaN(p)  w = Where(nan, zero, p)  guarded = MatMul(w, v)
        i = MatMul(q, k)  j = Softmax<axis = 2>(i)  flat = MatMul(j, v)
        l = MatMul(q, k)  m = Mul(l, minus)  n = Softmax<axis = 3>(m)  negative = MatMul(n, v)
    }""", 11), normal(2, 2, 3, 4), normal(2, 2, 4, 5), normal(2, 2, 5, 4), mask)  # fmt: skip
    shown = np.ones((3, 5), bool)
    shown[0] = shown[1, 3:] = False
    good("masks", model("""g (float[2, 3, 4] q, float[2, 4, 5] k, float[2, 5, 4] v, bool[3, 5] shown)
        => (float[2, 3, 4] capped, float[2, 3, 4] mild) <float cap = {2}, float low = {-3e38}, float high = {-1}> {
        a = MatMul(q, k)  b = Div(a, cap)  c = Tanh(b)  d = Mul(c, cap)  e = Where(shown, d, low)  f = Softmax(e)
        capped = MatMul(f, v)
        i = MatMul(q, k)  size = Shape(i)  hidden = Expand(shown, size)  j = Where(hidden, high, i)  l = Softmax(j)
        mild = MatMul(l, v)
    }"""), normal(2, 3, 4), normal(2, 4, 5), normal(2, 5, 4), shown)  # fmt: skip
    good("blind", model("""g (float[2, 3, 4] q, float[2, 4, 5] k, float[2, 5, 4] v, bool[3, 5] shown, float[3, 5] mask)
        => (float[2, 3, 4] added, float[2, 3, 4] filled, float[2, 3, 4] guarded) <float zero = {0}> {
        a = MatMul(q, k)  b = Add(a, mask)  c = Softmax(b)  added = MatMul(c, v)
        low = Log(zero)  d = MatMul(q, k)  e = Where(shown, d, low)  f = Softmax(e)  filled = MatMul(f, v)
        i = MatMul(q, k)  j = Add(i, mask)  p = Softmax(j)  nan = IsNaN(p)  w = Where(nan, zero, p)
        guarded = MatMul(w, v)
    }"""), *(tensors[f"masks.in.{name}"] for name in "qkv"), shown,
         np.float32(np.where(shown, 0, -np.inf)))  # fmt: skip


def shapes() -> None:
    good("shapes", model("""g (float[a, b, c] x)
        => (float[n, m] merged, float[a, p, q] padded, int64[k] numbers, float[a, b, r] backward, int64[h] late)
        <int64[1] zero = {0}, int64[1] one = {1}, int64[1] minus = {-1}, int64[1] far = {-9223372036854775807},
         int64[2] pairs = {-1, 2}, int64 seven = {-7}, int64[1] six = {6}, int64[1] back = {-2}, int64 step = {-2}> {
        s = Shape(x)  tail = Shape<start = 1>(x)  size = ReduceProd(tail)  to = Concat<axis = 0>(minus, size)
        merged = Reshape(x, to)
        rank = Size(tail)  more = Unsqueeze(rank, zero)  left = Sub(six, more)
        zeros = ConstantOfShape<value = int64[1] {0}>(left)  all = Concat<axis = 0>(tail, zeros)
        table = Reshape(all, pairs)  turned = Slice(table, minus, far, zero, minus)  by = Transpose(turned)
        pads = Reshape(by, minus)  padded = Pad(x, pads)
        quotient = Div(seven, s)  rest = Mod(seven, s)  real = Cast<to = 1>(s)  root = Sqrt(real)  up = Ceil(root)
        whole = Cast<to = 7>(up)  same = Equal(s, whole)  big = Greater(s, rank)  either = Or(same, big)
        chosen = Where(either, s, minus)  most = Max(chosen, rest)  down = Range(rank, seven, step)
        picked = Gather(s, pairs)  square = Concat<axis = 1>(table, turned)  row = Reshape(square, minus)
        numbers = Concat<axis = 0>(quotient, rest, whole, most, down, picked, row)
        backward = Slice(x, six, far, minus, back)
        early, late = Split<num_outputs = 2>(down)
    }"""), normal(2, 3, 4))  # fmt: skip


def control() -> None:
    good("control", model("""g (float[3, 2] x, int64 rounds)
        => (float[3, 2] last, float[n, 3, 2] steps, float[m, 3, 2] none, float[3] total, float[3, 2] sums,
            float[k, 2] joined)
        <bool yes = {1}, int64 zero = {0}, float limit = {20}, int64 minus = {-1}> {
        last, steps = Loop<body = b (int64 i, bool go, float[3, 2] y) => (bool on, float[3, 2] next, float[3, 2] seen) {
            odd = Cast<to = 9>(i)
            next = If<then_branch = t () => (float[3, 2] r) { r = Mul(y, gain) },
                      else_branch = e () => (float[3, 2] r) { r = Add(y, x) }>(odd)
            top = ReduceMax<keepdims = 0>(next)  on = Less(top, limit)  seen = Identity(y)
        }>(rounds, yes, x)
        none = Loop<body = b (int64 i, bool go) => (bool on, float[3, 2] seen) { on = Identity(go)  seen = Neg(x) }>
            (zero, yes)
        start = Gather<axis = 1>(x, zero)
        total, sums = Scan<num_scan_inputs = 1, scan_input_axes = [1], scan_input_directions = [1],
                           scan_output_axes = [1], body = s (float[3] sum, float[3] item) => (float[3] a, float[3] b) {
            a = Add(sum, item)  b = Mul(a, item)
        }>(start, x)
        rows = SplitToSequence(x)  fewer = SequenceErase(rows, zero)  more = SequenceInsert(fewer, last, minus)
        joined = ConcatFromSequence<axis = 0>(more)
    }""", weights={"gain": np.float32([2, 3])}), np.abs(normal(3, 2)) + 0.5, 9)  # fmt: skip
    good("functions", model("""g (float[4] x) => (float[4] given, float[4] absent) {
        given = own.Outer<slope = 0.5>(x)  absent = own.Outer(x)
    }
    <domain: "own", opset_import: ["": 18, "own": 1]>
    Outer <slope, shift: float = 2.0> (x) => (y) {
        c = Constant<value_float: float = @shift>()  t = Sub(x, c)  y = own.Inner<alpha: float = @slope>(t)
    }
    <domain: "own", opset_import: ["": 18]>
    Inner <alpha> (t) => (y) { y = LeakyRelu<alpha: float = @alpha>(t) }"""), normal(4))  # fmt: skip


def refused() -> None:
    def function(name: str, body: str) -> str:
        return f'<domain: "own", opset_import: ["": 18, "own": 1]> {name} (x) => (y) {{ {body} }}\n'

    def graph(body: str) -> str:
        return f"g (float[2] x) => (float[2] y) {{ {body} }}\n"

    bad("ops", model(graph("a = own.Missing(x)  b = Cast<to = 8>(a)  c = Flatten<side = 1>(b)  y = Absent(c)")))
    bad("opset", model(graph("y = Neg(x)"), 99))
    bad("order", model(graph("y = Neg(z)  z = Neg(x)")))
    bad("twice", model(graph("y = Neg(x)  y = Abs(x)")))
    bad("recursion", model(graph("y = own.F(x)") + function("F", "y = own.F(x)")))
    doubling = "".join(function(f"F{i}", f"h = own.F{i + 1}(x)  y = own.F{i + 1}(h)") for i in range(28))
    bad("expansion", model(graph("y = own.F0(x)") + doubling + function("F28", "y = Identity(x)")))
    nested = model(graph("y = Neg(x)"))
    kind = nested.graph.input[0].type
    for _ in range(60):
        kind = kind.sequence_type.elem_type
    kind.tensor_type.elem_type = 1
    bad("nesting", nested)
    for name, size in (("short", 1 << 40), ("huge", 1 << 62)):
        made = model(graph("y = Add(x, w)"), weights={"w": normal(2)})
        made.graph.initializer[0].dims[0] = size
        bad(name, made)
    # The tests put other locations of the same length in the place of this one.
    outside = model(graph("y = Add(x, w)"), weights={"w": normal(2)})
    outside.graph.initializer[0].ClearField("raw_data")
    outside.graph.initializer[0].data_location = onnx.TensorProto.EXTERNAL
    for key, value in (("location", "../data"), ("offset", "4"), ("length", "8")):
        outside.graph.initializer[0].external_data.add(key=key, value=value)
    bad("outside", outside)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for write in (layers, patterns, shapes, control, refused):
        write()
    save_file({name: np.array(x, order="C") for name, x in tensors.items()}, HERE / "onnx_models.safetensors")
