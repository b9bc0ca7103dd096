/* ATen's factorizations and systems of equations. */
#include "torch/table.h"

static sn_tensor *slogdet(import_call *call) {
  sn_tensor *sign;
  set_output_tensor(call, 1, sn_slogdet(input_self(call), &sign));
  return sign;
}

static sn_tensor *logdet(sn_tensor *a) {
  sn_tensor *sign, *magnitude = sn_slogdet(a, &sign);
  return sn_add(magnitude, sn_log(sn_detach(sign)));
}

static sn_tensor *cholesky(import_call *call) { return sn_cholesky(input_self(call), input_flag(call, 1, false)); }

static sn_tensor *lu(import_call *call) {
  sn_tensor *p, *l;
  set_output_tensor(call, 2, sn_lu(input_self(call), &p, &l));
  set_output_tensor(call, 1, l);
  return p;
}

static sn_tensor *qr(import_call *call) {
  enum { REDUCED, COMPLETE, R_ALONE };
  int mode = input_choice(call, 1, "reduced complete r");
  sn_tensor *a = input_self(call), *q = sn_zeros(call->device, SN_DIMS(0), sn_dtype_of(a));
  set_output_tensor(call, 1, sn_qr(a, mode == COMPLETE, mode == R_ALONE ? NULL : &q));
  return q;
}

static sn_tensor *svd(import_call *call) {
  sn_tensor *u, *vh;
  set_output_tensor(call, 1, sn_svd(input_self(call), input_flag(call, 1, true), &u, &vh));
  set_output_tensor(call, 2, vh);
  return u;
}

static sn_tensor *singular_values(sn_tensor *a) { return sn_svd(a, false, NULL, NULL); }

static sn_tensor *eigh(import_call *call) {
  return sn_eigh(input_self(call), input_choice(call, 1, "L U l u") % 2, second_output(call));
}

static sn_tensor *pinv(import_call *call) {
  return sn_pinv(input_self(call), input_real(call, 1, aten_row(call)->fallback));
}

/* x a = b is a^T x^T = b^T. */
static sn_tensor *solve_triangular(import_call *call) {
  sn_tensor *a = input_self(call), *b = input_tensor(call, 1);
  bool upper = input_flag(call, 2, false), unit = input_flag(call, 4, false);
  if (input_flag(call, 3, true)) return sn_solve_triangular(a, b, upper, unit);
  return sn_transpose(sn_solve_triangular(sn_transpose(a, -2, -1), sn_transpose(b, -2, -1), !upper, unit), -2, -1);
}

/* clang-format off */
const aten_op ATEN_LINALG[] = {
    {.op = {"inverse", .unary = sn_inverse}},
    {.op = {"linalg_inv", .unary = sn_inverse}, NULL, "A"},
    {.op = {"det", .unary = sn_det}},
    {.op = {"linalg_det", .unary = sn_det}, NULL, "A"},
    {.op = {"logdet", .unary = logdet}},
    {.op = {"slogdet", .record = slogdet}},
    {.op = {"linalg_slogdet", .record = slogdet}, NULL, "A"},
    {.op = {"linalg_solve", .binary = sn_solve}, NULL, "A B"},
    {.op = {"linalg_solve_triangular", .record = solve_triangular}, NULL, "self B upper left unitriangular"},
    {.op = {"linalg_cholesky", .record = cholesky}, NULL, "self upper"},
    {.op = {"linalg_lu", .record = lu}, NULL, "A"},
    {.op = {"linalg_qr", .record = qr}, NULL, "A mode"},
    {.op = {"linalg_svd", .record = svd}, NULL, "A full_matrices"},
    {.op = {"linalg_svdvals", .unary = singular_values}, NULL, "A"},
    {.op = {"linalg_eigh", .record = eigh}, NULL, "self UPLO"},
    {.op = {"linalg_eigvalsh", .record = eigh}, NULL, "self UPLO"},
    {.op = {"linalg_pinv", .record = pinv}, "default atol_rtol_float atol_rtol_tensor", "self rcond|rtol", .fallback = SN_DEFAULT_CUTOFF},
    {.op = {"pinverse", .record = pinv}, NULL, "self rcond", .fallback = 1e-15},
    {.op = {NULL}}};
/* clang-format on */
