#include "lifter/isa/operation.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "lifter/isa/encoder.hpp"
#include "lifter/isa/opcodes.hpp"
#include "lifter/isa/register_effect.hpp"

// The encodings are those of Intel's manual, volume 2.
namespace podlift::lifter {
namespace {

Operation decoded(const Bytes& bytes) { return decode(bytes, 0x1000).value(); }

TEST(Operation, EverySupportedInstructionHasAKind) {
    std::set<std::string_view> without;
    for (const Bytes& bytes : walk_opcode_map()) {
        if (const Operation operation = decoded(bytes); operation.kind == Kind::other) without.insert(operation.name());
    }
    EXPECT_THAT(without, ::testing::IsEmpty());
}

TEST(Operation, AKindIsTheMnemonicOfItsName) {
    EXPECT_EQ(decoded({0x21, 0xc8}).kind, Kind::and_);
    EXPECT_EQ(decoded({0xdb, 0xe0}).kind, Kind::feni8087_nop);
    EXPECT_EQ(decoded({0x0f, 0xf5, 0xc1}).kind, Kind::pmaddwd);
    EXPECT_EQ(decoded({0x9c}).kind, Kind::pushf);
    EXPECT_EQ(decoded({0xa5}).kind, Kind::movs);
    EXPECT_EQ(decoded({0xf2, 0x0f, 0x10, 0xc1}).kind, Kind::other); // the movsd of SSE2
    EXPECT_FALSE(decoded({0x0f, 0xe0, 0xc1}).is_supported());       // pavgb came with SSE
}

TEST(Operation, ConditionsAreApartFromKinds) {
    const auto parts = [](const Bytes& bytes) { return std::pair(decoded(bytes).kind, *decoded(bytes).condition); };
    EXPECT_EQ(parts({0x77, 0}), std::pair(Kind::jcc, Condition::a));
    EXPECT_EQ(parts({0x0f, 0x8c, 0, 0, 0, 0}), std::pair(Kind::jcc, Condition::l));
    EXPECT_EQ(parts({0x0f, 0x95, 0xc0}), std::pair(Kind::setcc, Condition::ne));
    EXPECT_EQ(parts({0x0f, 0x48, 0xc1}), std::pair(Kind::cmovcc, Condition::s));
    EXPECT_EQ(parts({0xda, 0xd1}), std::pair(Kind::fcmovcc, Condition::be));
    EXPECT_EQ(parts({0xdb, 0xd9}), std::pair(Kind::fcmovcc, Condition::np));
    EXPECT_FALSE(decoded({0xe2, 0}).condition); // loop
}

TEST(Operation, OperandsAreTyped) {
    const Operation add = decoded({0x64, 0x00, 0x7c, 0xb3, 0xfc}); // add fs:[ebx+esi*4-4], bh
    ASSERT_EQ(add.visible().size(), 2U);
    EXPECT_EQ(add.operands[0].memory, (MemoryPlace{reg::fs, reg::ebx, reg::esi, 4, 0xfffffffc}));
    EXPECT_TRUE(add.operands[0].is_read && add.operands[0].is_written);
    EXPECT_FALSE(add.operands[1].is_written);
    EXPECT_EQ(add.operands[1].reg.name(), "bh");
    EXPECT_EQ(add.operands[1].reg.whole(), reg::ebx);
    EXPECT_EQ(bytes_of(add.operands[1].reg).mask(), 0x2000U);
    EXPECT_EQ(add.encoding.displacement.offset, 4);
}

TEST(Operation, AccessedPlacesIncludeWhatIsImplied) {
    const auto place = [](const Bytes& bytes) {
        const Operation operation = decoded(bytes);
        return operation.accessed_place(*std::ranges::find_if(operation.operands, &Operand::is_memory));
    };
    EXPECT_EQ(place({0x50}).displacement, 0xfffffffcU);    // push eax
    EXPECT_EQ(place({0x8f, 0x04, 0x24}).displacement, 4U); // pop [esp]
    EXPECT_EQ(place({0xd7}).index, reg::al);               // xlat
}

TEST(Request, EncodesAChangedCopy) {
    const Request load = Request(Kind::mov).with_register(0, reg::esp).with_dword_at(1, 0x401000);
    EXPECT_EQ(load.with_address({reg::esi}).with_prefix(Prefix::gs).encode(), (Bytes{0x65, 0x8b, 0x26}));
    EXPECT_EQ(load.encode(), (Bytes{0x8b, 0x25, 0x00, 0x10, 0x40, 0x00}));
    EXPECT_FALSE(load.with_register(0, reg::al).try_encode());
}

} // namespace
} // namespace podlift::lifter
