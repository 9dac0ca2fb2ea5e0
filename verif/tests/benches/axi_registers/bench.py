from quadring_dv import AxiLiteMaster, AxiResponse, BenchTest, Env


class RegistersEnv(Env):
    def build_phase(self):
        self.bus = AxiLiteMaster("axil", self)


class WriteThenRead(BenchTest[RegistersEnv]):
    async def stimulus(self):
        for _ in range(40):
            values = {address: self.rng.getrandbits(32) for address in range(0, 16, 4)}
            await self.env.bus.write_all(values.items())
            reads = {address: self.start(self.env.bus.read(address)) for address in values}
            for address, read in reads.items():
                self.check(await read, values[address], f"register {address}")


class StrobesAndErrors(BenchTest[RegistersEnv]):
    async def stimulus(self):
        await self.env.bus.write(4, 0x11223344, strobe=0b0110)
        self.check(await self.env.bus.read(4), 0x00223300, "strobed register")
        self.check(await self.env.bus.write(32, 1, expect=None), AxiResponse.SLVERR, "response")
        await self.env.bus.read(32, expect=AxiResponse.SLVERR)


class ResetCutsAccessesShort(BenchTest[RegistersEnv]):
    async def stimulus(self):
        with self.env.bus.b.stalled():
            write = self.start(self.env.bus.write(0, 7))
            await self.clock.until(lambda: self.pins.axil_bvalid_o)
            await self.reset()
        self.check(await write, None, "response")
        self.check(await self.env.bus.read(0), 0, "register after reset")
