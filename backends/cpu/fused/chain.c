/* Finds the runs of f32 steps that can be chains (see links.h), and writes their links. */
#include "cpu/fused/steps.h"

/* Two links of a member compute, and one saves. */
enum { MOST_LINKS_A_MEMBER = MOST_FETCHES + 3, MOST_MEMBERS = MOST_LINKS / MOST_LINKS_A_MEMBER };

static bool can_be_member(const tiling *tiles, const step *current) {
  const tile_shape whole = tiles->row_axis == NO_AXIS ? BY_COLUMN : BY_BOTH;
  return current->formula.kind != FORMULA_NONE && current->shape == whole && current->section != PROLOGUE &&
         runs_for_every_tile(tiles, current);
}

static bool needs_member(const step *current, const step *members, int count) {
  for (int i = 0; i < count; i++)
    for (int k = 0; k < MOST_INPUTS; k++)
      if (current->inputs[k] == members[i].number) return true;
  return false;
}

/* Gives the end of the run that begins at `*first`. Steps that need nothing from the run, such as the loads that its
 * later members use, move in front of it. */
static step *gather_run(const tiling *tiles, step **first, const step *end) {
  step *next = *first + 1;
  for (; next < end && next->section == (*first)->section && next - *first < MOST_MEMBERS; next++) {
    if (can_be_member(tiles, next)) continue;
    const int count = (int)(next - *first);
    if (next->kind > STEP_RECALL || needs_member(next, *first, count)) break;
    const step moved = *next;
    memmove(*first + 1, *first, (size_t)count * sizeof(step));
    *(*first)++ = moved;
  }
  return next;
}

bool find_chains(const tile_program *code, step *steps, int count) {
  const int group = code->link_table->group;
  if (code->tiles.width < group * CHUNK && code->tiles.rows < group) return false;
  /* Beside a reduction, two steps are faster apart: their own loops fetch the next block at an even pace. */
  const int fewest = code->job->fused.reduced ? 3 : 2;
  bool found = false;
  for (step *first = steps, *next; first < steps + count; first = next) {
    next = can_be_member(&code->tiles, first) ? gather_run(&code->tiles, &first, steps + count) : first + 1;
    if (next - first < fewest) continue;
    for (step *member = first; member < next; member++) member->chained = true;
    next[-1].ends_chain = found = true;
  }
  return found;
}

typedef struct {
  bool is_splat;
  bool is_read; /* from memory, by a link */
  bool is_uniform;
  int place; /* the view that holds it */
} view_use;

typedef struct {
  tile_program *code;
  const link_loops *table;
  view_use *uses; /* by step number */
  int held;       /* the step whose value is in the accumulator */
} linker;

/* There is room for it. Unused operands are NO_STEP. */
static chain_link *add_plain_link(linker *state, link_code code, int x) {
  chain_link *made = &state->code->links.at[state->code->links.count++];
  *made = (chain_link){.code = code, .operand_count = x != NO_STEP, .operands = {x}};
  return made;
}

/* One that reads the values of steps from memory. */
static void add_link(linker *state, link_code code, int x, int y, int z) {
  const int operands[LINK_OPERANDS] = {x, y, z};
  chain_link *made = add_plain_link(state, code, NO_STEP);
  for (int k = 0; k < LINK_OPERANDS && operands[k] != NO_STEP; made->operand_count = ++k) {
    state->uses[operands[k]].is_read = true;
    made->operands[k] = state->uses[operands[k]].place;
    made->is_splat[k] = state->uses[operands[k]].is_splat;
  }
}

/* `a part b`, or just `a`. It varies along the row unless it is just `a`, so at most one of the two is a splat. */
typedef struct {
  tree_part part;
  int a, b;
} branch;

static branch leaf(int value) { return (branch){PART_NONE, value, NO_STEP}; }

static void join_with(linker *state, link_join join, branch term) {
  static const link_term terms[][3] = {[PART_ADD] = {TERM_X_PLUS_Y, TERM_X_PLUS_SPLAT, TERM_X_PLUS_SPLAT},
                                       [PART_SUB] = {TERM_X_MINUS_Y, TERM_X_MINUS_SPLAT, TERM_SPLAT_MINUS_X},
                                       [PART_MUL] = {TERM_X_TIMES_Y, TERM_X_TIMES_SPLAT, TERM_X_TIMES_SPLAT}};
  const link_code *codes = state->table->joins[join];
  const bool first_is_splat = state->uses[term.a].is_splat;
  if (term.part == PART_NONE)
    add_link(state, codes[first_is_splat ? TERM_SPLAT : TERM_X], term.a, NO_STEP, NO_STEP);
  else if (first_is_splat)
    add_link(state, codes[terms[term.part][2]], term.b, term.a, NO_STEP);
  else
    add_link(state, codes[terms[term.part][state->uses[term.b].is_splat]], term.a, term.b, NO_STEP);
}

/* With `reversed`, the accumulator is the operation's second argument. */
static link_join join_for(int op, bool reversed) {
  switch (op) {
  case OP_ADD: return JOIN_ADD;
  case OP_SUB: return reversed ? JOIN_SUBTRACT_FROM : JOIN_SUBTRACT;
  case OP_MUL: return JOIN_MULTIPLY;
  case OP_DIV: return reversed ? JOIN_DIVIDE_INTO : JOIN_DIVIDE;
  case OP_EQUAL: return JOIN_EQUAL;
  case OP_NOT_EQUAL: return JOIN_NOT_EQUAL;
  case OP_LESS: return reversed ? JOIN_GREATER : JOIN_LESS;
  case OP_LESS_EQUAL: return reversed ? JOIN_GREATER_EQUAL : JOIN_LESS_EQUAL;
  default: return op == OP_MAXIMUM ? JOIN_MAXIMUM : JOIN_MINIMUM;
  }
}

static bool has_held(const linker *state, branch term) {
  return term.a == state->held || (term.part != PART_NONE && term.b == state->held);
}

/* Brings a branch's value into the accumulator. */
static void begin_with(linker *state, branch term) {
  if (!has_held(state, term))
    join_with(state, JOIN_REPLACE, term);
  else if (term.part == PART_MUL && term.a == term.b)
    add_plain_link(state, state->table->square, NO_STEP);
  else if (term.part != PART_NONE)
    join_with(state, join_for(OP_ADD + (int)term.part, term.a != state->held),
              leaf(term.a == state->held ? term.b : term.a));
}

static void link_operation(linker *state, int op, branch left, branch right) {
  if (op == OP_MUL && left.part == PART_NONE && right.part == PART_NONE) {
    begin_with(state, (branch){PART_MUL, left.a, right.a});
    return;
  }
  const bool reversed = !has_held(state, left) && has_held(state, right);
  begin_with(state, reversed ? right : left);
  join_with(state, join_for(op, reversed), reversed ? left : right);
}

static void link_member(linker *state, const step *member) {
  const step_formula *formula = &member->formula;
  const int *inputs = member->inputs;
  const branch left = {formula->parts[0], inputs[0], inputs[1]};
  switch (formula->kind) {
  case FORMULA_TREE: link_operation(state, formula->op, left, (branch){formula->parts[1], inputs[2], inputs[3]}); break;
  case FORMULA_BINARY: link_operation(state, formula->op, leaf(inputs[0]), leaf(inputs[1])); break;
  case FORMULA_CHOICE:
    begin_with(state, leaf(inputs[0]));
    add_link(state, state->table->choices[formula->op], inputs[1], inputs[2], inputs[3]);
    break;
  case FORMULA_GATE:
    begin_with(state, leaf(inputs[1]));
    add_link(state, state->table->gate, inputs[0], inputs[2], NO_STEP);
    break;
  default:
    begin_with(state, left);
    add_plain_link(state,
                   formula->kind == FORMULA_RECTIFIER ? state->table->rectify : state->table->functions[formula->op],
                   NO_STEP);
  }
  state->held = member->number;
}

/* Whether a member only chooses between the one before it and another value, for the whole tile, and is then stored.
 * That is how an update is guarded, so the condition is nearly always true. */
static bool guards_store(const linker *state, const step *first, const step *member) {
  return member > first && member->formula.kind == FORMULA_GATE && member->destination.memory && member[-1].is_inner &&
         member->inputs[1] == member[-1].number && state->uses[member->inputs[0]].is_uniform;
}

/* Writes the links for when the step `condition`, unless it is NO_STEP, is true: what it guards is saved straight to
 * its destination. Whether a member's value must be saved is known only when the later members have their links. So the
 * links are written twice, and the first time serves to find that out. */
static link_range write_links(linker *state, const step *first, const step *last, int condition) {
  tile_program *code = state->code;
  const size_t start = code->links.count;
  for (int round = 0; round < 2; round++) {
    code->links.count = start;
    state->held = NO_STEP;
    for (const step *member = first; member <= last; member++) {
      for (int i = 0; i < member->fetch_count; i++)
        add_plain_link(state, state->table->fetch, fetch_view(code, member, i));
      view_use *use = &state->uses[member->number];
      if (guards_store(state, first, member) && member->inputs[0] == condition) continue;
      const bool is_guarded =
          member < last && guards_store(state, first, member + 1) && member[1].inputs[0] == condition;
      link_member(state, member);
      use->place = member[is_guarded].number;
      if (is_guarded || !member->is_inner || use->is_read) add_plain_link(state, state->table->save, use->place);
    }
  }
  return (link_range){(int)start, (int)(code->links.count - start)};
}

static void link_chain(linker *state, step *first, step *last) {
  last->links = write_links(state, first, last, NO_STEP);
  last->condition = NO_STEP;
  for (const step *member = first; member <= last; member++)
    if (guards_store(state, first, member)) last->condition = member->inputs[0];
  if (last->condition != NO_STEP) last->open_links = write_links(state, first, last, last->condition);
}

sn_status link_chains(tile_program *code) {
  step *const end = code->steps.at + code->steps.count;
  size_t members = 0;
  bool has_gate = false;
  for (const step *current = code->steps.at; current < end; current++) {
    members += current->chained;
    has_gate |= current->formula.kind == FORMULA_GATE;
  }
  if (!members) return SN_OK;
  if (!array_reserve(&code->links, (1 + has_gate) * members * MOST_LINKS_A_MEMBER)) return SN_ERROR_MEMORY;
  linker state = {code, code->link_table, allocate_zeroed(code->steps.count, sizeof(view_use)), NO_STEP};
  if (!state.uses) return SN_ERROR_MEMORY;
  for (step *current = code->steps.at, *first = current; current < end; current++) {
    const bool is_uniform = current->shape == UNIFORM;
    state.uses[current->number] =
        (view_use){current->kind == STEP_SPREAD || is_uniform, false, is_uniform, current->number};
    if (current->ends_chain) link_chain(&state, first, current);
    if (current->ends_chain || !current->chained) first = current + 1;
  }
  free(state.uses);
  return SN_OK;
}
