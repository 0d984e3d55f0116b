-- Inputs for the projection's set-up, the transform, and the builders of colour tables.
objects = {}

-- The set-up has already run, so a case changes the planes and empties a table to show that it runs again.
function objects.projection()
  if chance(0.3) then
    call("set_near_plane", { eax = rand(0x4000, 0x80000) })
    call("set_projection_focal", { eax = rand(0x8000, 0x20000) })
  end
  u8[screen_kind] = one(table.unpack(game.screen_kinds))
  i32[cut_plane], i32[far_plane] = rand(0x100000, 0x800000), rand(0x800000, 0x4000000)
  fill(recip_z_table, 4 * 1024, 0)
  watch("table", recip_z_table, 4 * 1024)
end

-- An object without faces, so that only its vertices matter, mostly ahead of the camera.
function objects.object()
  -- project_vertices has the near plane in its code. Unless that varies, a port with it built in would pass.
  if chance(0.5) then call("set_near_plane", { eax = rand(0x4000, 0x80000) }) end
  if chance(0.1) then call("set_projection_focal", { eax = rand(0x8000, 0x20000) }) end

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
  put_vectors(view_normals, draw.direction(heading + 140, pitch), draw.direction(heading - 140, pitch),
              draw.direction(heading, pitch + 130), draw.direction(heading, pitch - 130))

  local object = Object(buffer(Object.size))
  fill(object.address, Object.size, 0)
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
  local palette, row = buffer(768), chance(0.1) and one(10, 0xca) or rand(0, 255)
  readonly(palette)
  u8[pixel_format], u8[is_16_bit] = one(0, 1, 2, 3, 3), 1
  watch("row", shade_table + 1024 * row, 1024)
  reg.eax, reg.edx, reg.ebx, reg.ecx = palette, row, scale(), scale()
  stack(scale())
end

function tables.shade_bands()
  draw.junk(palettes, 8 * 0x301)
  for channel = 0, 2 do u32[light_range + 4 * channel] = rand(0, 0xff) end
  u8[pixel_format], u8[is_16_bit] = one(0, 3), 1
  watch("rows", shade_table, 1024 * 192)
end

function tables.whiten()
  u8[pixel_format] = case % 4
  watch("table", whiten_table, 4 * 32 * 512)
end
