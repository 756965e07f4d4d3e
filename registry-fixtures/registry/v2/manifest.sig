{
  "format": "machinefabric-manifest-sig/1",
  "certificates": [
    {
      "certificate": "{\"format\":\"machinefabric-release-key-cert/1\",\"release_pubkey\":\"RWSQliUs08HZijZh/zpMFs9G9/ommOC7hDidfPN/bWTAJ4Ou7dEv2wdZ\",\"key_id\":\"9096252cd3c1d98a\",\"environment\":\"prod\",\"issued_at\":1577836800,\"not_after\":4731523200}",
      "root_signatures": [
        {
          "root_key_id": "c3cd564d544ef93b",
          "signature": "s9PyfkZav/ibOVv9yys6glPkBZ9DAklXIT31lPy2TVakrcEmPbIzAFXBySX+MwBJ9rQ3TAB7jNqrDlM5iNXLCg=="
        },
        {
          "root_key_id": "1e5a1d76bd89f171",
          "signature": "uoak0VnXX6FV99e82db86NUfLE6yDyVSStIIZoFLZ6TWY1tW5bItiftDivRZnrqJA9TlL0TyCs27HtImK5xtDA=="
        },
        {
          "root_key_id": "1f2d6efa9302cf64",
          "signature": "O/ed9zqaWVA2n8rK/9c4N30GqwPysoceB67hRGbAEhFKmN8tTNfjtb6GsGKZW+HfTeOBr0pULXyPsSuvafdaDQ=="
        }
      ]
    }
  ],
  "manifest_signature": {
    "key_id": "9096252cd3c1d98a",
    "signature": "ZREpEVfxSFusCaRdRt3In9FfuYwQBwapxTKXk7H8nDnMHrTWYKocIZqp1EGWZC+oc+SyFL9vjJhYUyz1aXrLDA=="
  }
}
