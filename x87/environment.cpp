// The protected-mode images of fnstenv and fnsave: seven fields of 2 or 4 bytes, then perhaps st0 to st7.

#include "x87/reference.hpp"

namespace podlift::x87 {
namespace {

enum Field : unsigned { control_field, status_field, tag_field, data_selector_field = 6, field_count };
enum Tag : unsigned { valid_tag, zero_tag, special_tag, empty_tag };

constexpr unsigned register_size = 10;

struct Layout {
    explicit Layout(unsigned size) : has_registers(size > 28), field_size(size == 14 || size == 94 ? 2 : 4) {}

    unsigned field(Field which) const { return which * field_size; }
    unsigned st(unsigned i) const { return field(field_count) + i * register_size; }

    bool has_registers;
    unsigned field_size;
};

void put(std::uint8_t* bytes, unsigned size, std::uint64_t value) {
    for (unsigned i = 0; i < size; ++i) bytes[i] = static_cast<std::uint8_t>(value >> 8 * i);
}

std::uint64_t get(const std::uint8_t* bytes, unsigned size) {
    std::uint64_t value = 0;
    for (unsigned i = 0; i < size; ++i) value |= std::uint64_t{bytes[i]} << 8 * i;
    return value;
}

Tag tag_of(const State& state, unsigned physical) {
    if ((state.occupied >> physical & 1) == 0) return empty_tag;
    const soft::Number number = soft::unpack(state.registers[physical]);
    if (number.is_zero()) return zero_tag;
    return number.is_finite() && !number.denormal ? valid_tag : special_tag;
}

} // namespace

void Reference::write_image(std::uint8_t* bytes, unsigned size) const {
    constexpr std::uint32_t padding = 0xffff0000;
    const Layout layout(size);
    unsigned tags = 0;
    for (unsigned n = 0; n < 8; ++n) tags |= tag_of(state_, n) << 2 * n;
    put(bytes + layout.field(control_field), layout.field_size, padding | state_.control);
    put(bytes + layout.field(status_field), layout.field_size, padding | state_.status);
    put(bytes + layout.field(tag_field), layout.field_size, padding | tags);
    put(bytes + layout.field(data_selector_field), layout.field_size, padding);
    for (unsigned i = 0; layout.has_registers && i < 8; ++i) {
        put(bytes + layout.st(i), 8, state_.st(i).significand);
        put(bytes + layout.st(i) + 8, 2, state_.st(i).sign_exponent);
    }
}

Reference& Reference::read_image(const std::uint8_t* bytes, unsigned size) {
    const Layout layout(size);
    state_.status = get(bytes + layout.field(status_field), 2);
    const unsigned tags = get(bytes + layout.field(tag_field), 2);
    state_.occupied = 0;
    for (unsigned n = 0; n < 8; ++n) state_.occupied |= ((tags >> 2 * n & 3) != empty_tag) << n;
    for (unsigned i = 0; layout.has_registers && i < 8; ++i) {
        state_.st(i).significand = get(bytes + layout.st(i), 8);
        state_.st(i).sign_exponent = get(bytes + layout.st(i) + 8, 2);
    }
    return set_control_word(get(bytes + layout.field(control_field), 2));
}

} // namespace podlift::x87
