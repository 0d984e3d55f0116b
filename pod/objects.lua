-- Inputs for the projection's set-up, the transform, and the builders of colour tables.
objects = {}

-- set_view_size may take the size from its arguments, the screen kind or the screen's size, so all of them vary.
local function vary_screen_kind() u8[screen_kind] = one(table.unpack(game.screen_kinds)) end

-- The steps of a set-up that come before the focal factor. `setup` has left the race's.
local function set_size_and_planes(view)
  if view.is_race then return end
  vary_screen_kind()
  i32[cut_plane], i32[far_plane] = view.cut, view.far
  i32[screen_width], i32[screen_height] = view.width, view.height
  call("set_view_size", { eax = view.width, edx = view.height })
  call("set_near_plane", { eax = view.near })
end

local function set_projection(view)
  set_size_and_planes(view)
  if not view.is_race then call("set_projection_focal", { eax = view.factor }) end
end

-- The set-up has already run, so a case empties a table to show that it runs again.
local function empty_table()
  fill(recip_z_table, 4 * 1024, 0)
  watch("table", recip_z_table, 4 * 1024)
end

-- The race's set-up has to replace whatever an earlier one left.
function objects.projection()
  set_projection(game.choose_view())
  vary_screen_kind()
  empty_table()
end

function objects.view_size()
  local view = game.choose_view()
  vary_screen_kind()
  i32[screen_width], i32[screen_height] = view.width, view.height
  reg.eax, reg.edx = view.width, view.height
end

function objects.near_plane()
  set_size_and_planes(game.choose_view())
  reg.eax = game.choose_view().near
end

function objects.focal_factor()
  local view = game.choose_view()
  set_size_and_planes(view)
  empty_table()
  reg.eax = view.factor
end

local OBJECT_ROOM = 0x100 -- the game's record may be longer than its documented fields

-- An object without faces, so that only its vertices matter, mostly ahead of the camera.
function objects.object()
  -- project_vertices has the near plane in its code. Unless that varies, a port with it built in would pass.
  -- A whole set-up takes longer than the rest of the case, so most cases vary only that plane.
  local view = game.choose_view()
  if chance(0.25) then
    set_projection(view)
  elseif not view.is_race then
    call("set_near_plane", { eax = view.near })
  end

  local count, size = rand(1, 40), chance(0.2) and 0x20000000 or 20 * ONE -- large sums show the rounding
  local vertices = buffer(count * VECTOR_SIZE)
  for i = 0, count - 1 do
    put_vectors(vertices + i * VECTOR_SIZE, { draw.signed(size), draw.signed(size), draw.signed(size) })
  end
  readonly(vertices)
  for _, projected in ipairs { screen_x, screen_y } do draw.junk(projected, 4 * count + 4) end
  watch("screen", screen_x, 4 * count)

  local heading, pitch = real(0, 360), real(-80, 80)
  local axes = draw.axes(heading, pitch, chance(0.3) and real(-180, 180) or 0)
  local eye, ahead = { draw.signed(0x4000000), draw.signed(0x4000000), rand(0, 0x400000) }, rand(-10, 60)
  put_vectors(view_normals, draw.view_normals(heading, pitch))

  local object = Object(buffer(OBJECT_ROOM))
  fill(object.address, OBJECT_ROOM, 0)
  object:set { vertex_count = count, kind = one(0, 0, 1, 2, 4), vertices = vertices }
  object.radius = chance(0.3) and 0 or 2 * size
  local matrix = draw.axes(real(0, 360), real(-90, 90), real(-180, 180))
  for i = 0, 8 do object.matrix[i] = matrix[i // 3 + 1][i % 3 + 1] end
  for i = 0, 2 do object.position[i] = eye[i + 1] + axes[3][i + 1] * ahead end
  u32[skip_cull], u32[ambient_light] = chance(0.1) and 1 or 0, rand(0, 0xe00)
  reg.eax, reg.edx = object.address, new_camera(eye, axes)
end

tables = {}

function tables.renderer() watch("tables", perspective_table, 2 * 256 * 256) end

-- Rows 10 and 0xca also search the palette, and a scale changes its meaning at 0x80.
function tables.shade_row()
  local function scale() return chance(0.2) and one(0, 0x7f, 0x80, 0xff) or rand(0, 0xff) end
  local palette, row = buffer(768), draw.every(8, 1) and 10 or draw.every(8, 5) and 0xca or rand(0, 255)
  readonly(palette)
  draw.junk(track_colour, 4)
  u8[pixel_format], u8[is_16_bit] = one(0, 1, 2, 3, 3), 1
  watch("row", shade_table + 1024 * row, 1024)
  reg.eax, reg.edx, reg.ebx, reg.ecx = palette, row, scale(), scale()
  stack(scale())
end

function tables.shade_bands()
  draw.junk(palettes, 8 * 0x301)
  draw.junk(track_colour, 4)
  for channel = 0, 2 do u32[light_range + 4 * channel] = rand(0, 0xff) end
  u8[pixel_format], u8[is_16_bit] = one(0, 3), 1
  watch("rows", shade_table, 1024 * 192)
end

function tables.whiten()
  u8[pixel_format] = case % 4
  watch("table", whiten_table, 4 * 32 * 512)
end
