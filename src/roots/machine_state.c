#include "roots/machine_state.h"

/* Addresses with different indexes are assumed not to alias. */
struct term machine_load(struct machine *machine, const struct machine_state *state,
                         struct term address, size_t byte_count) {
  if (address.index == UNKNOWN_INDEX) return address;
  for (size_t number = state->last_store_number; number != 0;) {
    const struct store *store = &machine->stores[number - 1];
    number = store->previous_number;
    if (store->address.index != address.index) continue;
    uintptr_t distance = address.offset - store->address.offset;
    if (distance == 0 && byte_count <= store->byte_count) return store->value;
    if (distance < store->byte_count || -distance < byte_count) return term_make_unknown();
  }
  return expression_build(&machine->builder, OPERATION_LOAD, address,
                          term_make_constant(byte_count));
}

void machine_store(struct machine *machine, struct machine_state *state, struct term address,
                   struct term value, uint8_t byte_count) {
  if (address.index == UNKNOWN_INDEX || machine->store_count == MAX_STORE_COUNT) return;
  machine->stores[machine->store_count++] =
      (struct store){address, value, state->last_store_number, byte_count};
  state->last_store_number = (uint16_t)machine->store_count;
}
