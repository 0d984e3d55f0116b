#pragma once

#include <gmock/gmock.h>

#include "lifter/manifest/manifest.hpp"
#include "support/files.hpp"
#include "tests/support/bad_input.hpp"
#include "tests/support/paths.hpp"

namespace podlift::testing {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class ManifestTest : public ::testing::Test {
protected:
    lifter::Manifest read(std::string_view text) {
        write_file(path, text);
        return lifter::read_manifest(path);
    }

    ScratchDir folder;
    std::filesystem::path path = folder / "mes données" / "routines.toml";
};

} // namespace podlift::testing
